"""How one cell or one name is read: numbers, dates, booleans and their spellings."""
