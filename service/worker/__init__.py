"""The training worker: claim a job, keep its lease alive, run it, finish it."""
