name: bakery
profile: bakery

clean-targets: [target, logs]

vars:
  payment_methods: [cash, card, voucher]

seeds:
  bakery:
    +column_types: {product_code: text}

models:
  bakery:
    staging:
      +materialized: view
    marts:
      +materialized: table
