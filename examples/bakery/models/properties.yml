models:
  - name: sales
    description: One row for each line rung up at the till, with its amount.
    columns:
      - name: sale_id
        data_tests: [unique, not_null]
      - name: product_code
        data_tests:
          - relationships:
              arguments: {to: ref('products'), field: product_code}
      - name: payment_method
        data_tests:
          - accepted_values:
              arguments: {values: "{{ var('payment_methods') }}"}

  - name: daily_takings
    description: What the till took each day, by method of payment.
    columns:
      - name: sold_on
        data_tests: [unique]

unit_tests:
  - name: amount_is_quantity_times_price
    model: sales
    given:
      - input: ref('products')
        rows:
          - {product_code: "003", price_cents: 280}
      - input: ref('till_lines')
        rows:
          - {sale_id: 1, product_code: "003", quantity: 3}
    expect:
      rows:
        - {sale_id: 1, amount: 8.40}
