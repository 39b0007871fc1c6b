# The database that `./dev test` runs docs/pgvector.md against.
name: whyvec-postgres
channels:
  - conda-forge
dependencies:
  - postgresql
  - pgvector
