snapshots:
  - name: station_history
    relation: ref('stations')
    config: {unique_key: code, strategy: check, check_cols: all}
