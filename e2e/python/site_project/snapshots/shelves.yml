snapshots:
  - name: shelves
    relation: ref('books')
    config: {unique_key: book_id, strategy: check, check_cols: all}
