"""What requests may hold and what replies do. Validation and OpenAPI share these."""
