{% snapshot weight_history %}
{{ config(strategy='timestamp', unique_key='delivery_id', updated_at='reported_at', hard_deletes='invalidate') }}

with reports as (select * from {{ ref('latest_reports') }})
select delivery_id, weight_kg, cast(reported_on as timestamp) as reported_at from reports
{% endsnapshot %}
