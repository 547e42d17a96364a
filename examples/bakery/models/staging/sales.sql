select
    lines.sale_id,
    cast(lines.sold_at as date) as sold_on,
    lines.product_code,
    lines.quantity,
    lines.payment_method,
    {{ from_cents('lines.quantity * products.price_cents') }} as amount
from {{ ref('till_lines') }} as lines
join {{ ref('products') }} as products using (product_code)
