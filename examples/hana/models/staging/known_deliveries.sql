{{ config(grants={'select': [var('reader')]}, event_time='delivered_at') }}

with ranked as (select * from {{ ref('latest_reports') }})
select ranked.* from ranked
