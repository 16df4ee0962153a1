"""The training form: its fields, and the way from options to texts and back."""
