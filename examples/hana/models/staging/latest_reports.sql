{{ config(materialized='ephemeral') }}

with ranked as (
    select d.*, row_number() over (partition by delivery_id order by reported_on desc) as recency
    from {{ ref('deliveries') }} d
    where reported_on <= '{{ var("as_of") }}'
)
select delivery_id, vehicle, weight_kg, delivered_at, reported_on from ranked where recency = 1
