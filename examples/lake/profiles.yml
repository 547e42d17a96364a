weather:
  target: dev
  outputs:
    dev:
      type: polars
      threads: 4
      catalogs:
        - {name: lake, type: local, root: lake, schema: weather}
        - {name: landing, type: local, root: landing, schema: stations}
