name: bakery
profile: bakery

clean-targets: [target, logs]

vars:
  payment_methods: [cash, card, voucher]

models:
  bakery:
    staging:
      +materialized: view
    marts:
      +materialized: table
