with loaded as (select delivery_id from {{ ref('delivery_facts') }})
select delivery_id from {{ ref('latest_reports') }}
except
select delivery_id from loaded
