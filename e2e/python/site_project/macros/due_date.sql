{% macro due_date(column, days=21) %}{{ column }} + {{ days }}{% endmacro %}
