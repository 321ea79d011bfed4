"""Table files in and out: CSV, TSV, XLSX, JSON, JSON Lines and Parquet."""
