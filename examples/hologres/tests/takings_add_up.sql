select 1 as mismatch
where (select sum(takings) from {{ ref('daily_takings') }}) <> (select sum(fare) from {{ ref('rides') }})
