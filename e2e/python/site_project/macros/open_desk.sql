{% macro open_desk() %}
  {% do run_query("create table loan_log as select 1 as loan_id, 1 as book_id, 7 as member_id, date '2026-01-05' as lent_on") %}
  {% do adapter.commit() %}
{% endmacro %}
