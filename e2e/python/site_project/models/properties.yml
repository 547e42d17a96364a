groups:
  - {name: lending, owner: {name: Lending desk}}

sources:
  - name: desk
    description: What the front desk records.
    schema: main
    loader: nightly copy
    tables:
      - name: loans
        identifier: loan_log
        config: {loaded_at_field: lent_on, freshness: {warn_after: {count: 2, period: day}}}
        columns:
          - name: book_id
            data_tests:
              - relationships: {arguments: {to: ref('books'), field: book_id}}

models:
  - name: loans
    description: |
      One row for each loan, with the book's **title** and the day on which it is due.

      - Renewals count as new loans.
      - Books in the `archive` are left out.
    config: {group: lending, access: public, tags: [daily], docs: {node_color: "#b8860b"}, meta: {refreshed: nightly}}
    columns:
      - {name: LOAN_ID, description: The number on the slip., data_tests: [unique, not_null]}
      - {name: due_on, description: Three weeks after `lent_on`.}
      - {name: fine, description: Not charged any more.}
  - name: members
    latest_version: 2
    versions: [{v: 1}, {v: 2}]
  - name: days
    time_spine: {standard_granularity_column: date_day}
    columns: [{name: date_day, granularity: day}]

macros:
  - name: due_date
    description: The day on which a book must come back.
    arguments:
      - {name: column, type: string, description: The day of the loan.}
      - {name: days, type: integer}

unit_tests:
  - name: archive_is_left_out
    model: loans
    given:
      - {input: ref('stg_loans'), rows: [{loan_id: 1, book_id: 1}, {loan_id: 2, book_id: 2}]}
      - {input: ref('stg_books'), rows: [{book_id: 1, shelf: A}, {book_id: 2, shelf: archive}]}
    expect: {rows: [{loan_id: 1}]}

exposures:
  - name: overdue_board
    label: Overdue books
    type: dashboard
    url: https://boards.example/overdue
    owner: {name: Lending desk}
    depends_on: [ref('loans'), ref('members')]

semantic_models:
  - name: lending
    model: ref('loans')
    defaults: {agg_time_dimension: lent_on}
    entities: [{name: loan, type: primary, expr: loan_id}]
    dimensions: [{name: lent_on, type: time, type_params: {time_granularity: day}}]
    measures: [{name: loans_made, agg: count, expr: loan_id}]

metrics:
  - {name: loan_count, label: Loans, type: simple, type_params: {measure: loans_made}}

saved_queries:
  - name: daily_loans
    query_params: {metrics: [loan_count], group_by: ["TimeDimension('metric_time', 'day')"]}
