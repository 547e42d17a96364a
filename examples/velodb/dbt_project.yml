name: bike_share
profile: standin

vars:
  # The last day whose rides are read. Raise it to see the incremental models at work.
  through: "2024-03-02"

seeds:
  bike_share:
    stations:
      +duplicate_key: station_id
      +column_types: {name: varchar(60)}

models:
  bike_share:
    marts:
      +persist_docs: {relation: true, columns: true}
      +grants: {select: "{{ var('readers', []) }}"}
