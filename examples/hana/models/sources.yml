sources:
  - name: CRM
    schema: "{{ target.schema }}"
    config:
      meta:
        virtual_table: true
        remote_database: "NULL"
        remote_schema: "{{ target.schema }}"
    tables:
      - name: carriers
        identifier: VT_CARRIERS
