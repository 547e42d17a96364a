name: weather
profile: weather

clean-targets: [target, logs, lake]

vars:
  through: "2024-03-01"

models:
  weather:
    +materialized: table
    +persist_docs: {relation: true, columns: true}
