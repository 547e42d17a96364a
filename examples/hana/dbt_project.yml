name: depot
profile: standin

vars:
  # The last day whose deliveries have been reported. Raise it to see the incremental models grow.
  as_of: "2024-03-02"
  # The user or role that may read the reports.
  reader: PUBLIC

models:
  depot:
    +persist_docs: {relation: true, columns: true}
    marts:
      +materialized: incremental

seeds:
  depot:
    deliveries:
      +column_types: {weight_kg: "DECIMAL(8,2)"}
