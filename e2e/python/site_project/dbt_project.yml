name: library
profile: library
asset-paths: [assets]
models:
  library:
    staging: {+tags: [staging]}
    marts: {+materialized: table}
