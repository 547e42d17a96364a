select daily.fares, facts.fares as expected
from (select sum(fares) as fares from {{ ref('daily_fares') }}) daily
cross join (select sum(fare) as fares from {{ ref('ride_facts') }}) facts
where daily.fares <> facts.fares
