snapshots:
  - name: dock_history
    relation: ref('dock_totals')
    config: {strategy: check, unique_key: dock_id, check_cols: [rides]}
