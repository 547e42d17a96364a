-- Fails for each day whose methods of payment do not sum to its total.
select *
from {{ ref('daily_takings') }}
where {{ var('payment_methods') | join(' + ') }} <> total
