"""The database and the dataset files. SQLAlchemy is used here and nowhere else."""
