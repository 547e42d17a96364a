snapshots:
  - name: bike_history
    relation: ref('bikes')
    config:
      strategy: timestamp
      unique_key: bike
      updated_at: last_seen
