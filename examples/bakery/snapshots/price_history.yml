snapshots:
  - name: price_history
    description: Every price that each product has had.
    relation: ref('products')
    config:
      unique_key: product_code
      strategy: check
      check_cols: [price_cents]
