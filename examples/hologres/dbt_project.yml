name: cycle_hire
# bin/standin-hologres writes a profiles.yml with this profile. For a real instance, see docs/adapters/hologres.md.
profile: standin

vars:
  # The last day to load, which ds() gives. Run again with a later one to see the increments.
  EXECUTION_DATE: "2024-03-02"

on-run-start:
  - create extension if not exists roaringbitmap

models:
  cycle_hire:
    +persist_docs: {relation: true, columns: true}
    marts:
      materialized: table
      # Table properties need no +.
      orientation: column
