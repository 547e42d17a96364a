{% macro from_cents(amount) -%}
    cast({{ amount }} / 100.0 as numeric(12, 2))
{%- endmacro %}
