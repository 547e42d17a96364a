package builtin

import (
	"slices"

	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/scope"
)

// expression is a cross-database macro in the file of its own name.
func expression(name, params, sql string) []macro {
	return file("macros/utils/"+name+".sql", dispatched(jinja(name, params, sql)))
}

func expressions() []macro {
	return slices.Concat(
		expression("any_value", "expression", `any_value({{ expression }})`),
		expression("array_append", "array, new_element", `array_append({{ array }}, {{ new_element }})`),
		expression("array_concat", "array_1, array_2", `array_cat({{ array_1 }}, {{ array_2 }})`),
		file("macros/utils/array_construct.sql",
			jinja("array_construct", "inputs=[], data_type=api.Column.translate_type('integer')",
				`{{ return(adapter.dispatch('array_construct', 'dbt')(inputs, data_type)) }}`),
			jinja("default__array_construct", "inputs, data_type",
				` {{ 'array[ ' ~ inputs | join(' , ') ~ ' ]' if inputs else 'array[]::' ~ data_type ~ '[]' }} `)),
		expression("bool_or", "expression", `bool_or({{ expression }})`),
		expression("cast", "field, type", ` cast({{ field }} as {{ type }}) `),
		expression("cast_bool_to_text", "field", ` cast({{ field }} as {{ api.Column.translate_type('string') }}) `),
		expression("concat", "fields", `{{ fields | join(' || ') }}`),
		expression("date", "year, month, day", `to_date('{{ modules.datetime.date(year, month, day) }}', 'YYYY-MM-DD')`),
		expression("date_trunc", "datepart, date", `date_trunc('{{ datepart }}', {{ date }})`),
		expression("dateadd", "datepart, interval, from_date_or_timestamp",
			` dateadd( {{ datepart }}, {{ interval }}, {{ from_date_or_timestamp }} ) `),
		expression("datediff", "first_date, second_date, datepart", `datediff( {{ datepart }}, {{ first_date }}, {{ second_date }} )`),
		expression("equals", "expr1, expr2", `
			{%- set plain = '(' ~ expr1 ~ ' = ' ~ expr2 ~ ')' -%}
			{%- set both_null = '(' ~ expr1 ~ ' is null and ' ~ expr2 ~ ' is null)' -%}
			{{ ' case when (' ~ plain ~ ' or ' ~ both_null ~ ') then 0 else 1 end = 0'
				if adapter.behavior.enable_truthy_nulls_equals_macro else plain }} `),
		expression("escape_single_quotes", "expression", `{{ expression | replace("'", "''") }}`),
		expression("except", "", ` except `),
		expression("hash", "field", `md5(cast({{ field }} as {{ api.Column.translate_type('string') }}))`),
		expression("intersect", "", ` intersect `),
		expression("last_day", "date, datepart", `{{ dbt.default_last_day(date, datepart) }}`),
		file("macros/utils/last_day.sql", jinja("default_last_day", "date, datepart", `
			{%- set next_start = dbt.dateadd(datepart, '1', dbt.date_trunc(datepart, date)) -%}
			cast( {{ dbt.dateadd('day', '-1', next_start) }} as date)`)),
		expression("length", "expression", ` length( {{ expression }} )`),
		expression("listagg", `measure, delimiter_text="','", order_by_clause=none, limit_num=none`, `
			{%- set ordering = 'within group (' ~ order_by_clause ~ ')' if order_by_clause else '' -%}
			{%- if not limit_num %} listagg( {{ measure }}, {{ delimiter_text }} ) {{ ordering }}
			{%- else %}array_to_string( array_slice( array_agg( {{ measure }} ){{ ordering }} ,0 ,{{ limit_num }} ), {{ delimiter_text }} )
			{%- endif %}`),
		file("macros/utils/literal.sql", dispatched(jinja("string_literal", "value", `'{{ value }}'`))),
		expression("position", "substring_text, string_text", ` position( {{ substring_text }} in {{ string_text }} )`),
		expression("replace", "field, old_chars, new_chars", ` replace( {{ field }}, {{ old_chars }}, {{ new_chars }} ) `),
		expression("right", "string_text, length_expression", ` right( {{ string_text }}, {{ length_expression }} )`),
		expression("safe_cast", "field, type", ` cast({{ field }} as {{ type }}) `),
		expression("split_part", "string_text, delimiter_text, part_number",
			` split_part( {{ string_text }}, {{ delimiter_text }}, {{ part_number }} ) `),
		file("macros/utils/split_part.sql", jinja("_split_part_negative", "string_text, delimiter_text, part_number", `
			{%- set delimiters %}length({{ string_text }}) - length( replace({{ string_text }}, {{ delimiter_text }}, '') ){% endset -%}
			{{ ' ' }}split_part( {{ string_text }}, {{ delimiter_text }}, {{ delimiters }} + 2 + {{ part_number }} ) `)),
	)
}

func dataTypes() []macro {
	label := func(name, label string) []macro {
		return dispatched(native(name, "", func(c *scope.Context, _ *scope.Call) (py.Value, error) {
			return c.Runtime.Relations.TranslateType(label), nil
		}))
	}
	return file("macros/utils/data_types.sql",
		label("type_string", "string"),
		label("type_timestamp", "timestamp"),
		label("type_float", "float"),
		label("type_numeric", "numeric(28,6)"),
		label("type_bigint", "bigint"),
		label("type_int", "integer"),
		label("type_boolean", "boolean"),
	)
}

func series() []macro {
	return slices.Concat(
		file("macros/utils/generate_series.sql",
			dispatched(native("get_powers_of_two", "upper_bound", powersOfTwo)),
			dispatched(jinja("generate_series", "upper_bound", `
{%- set terms, factors = [], [] -%}
{%- for bit in range(dbt.get_powers_of_two(upper_bound)) -%}
	{%- do terms.append('p%d.generated_number * power(2, %d)' % (bit, bit)) -%}
	{%- do factors.append('p as p%d' % bit) -%}
{%- endfor %}
with p as (
    select 0 as generated_number union all select 1
), unioned as (
    select {{ terms | join(' + ') }} + 1 as generated_number
    from {{ factors | join(' cross join ') }}
)
select * from unioned where generated_number <= {{ upper_bound }} order by generated_number
`))),
		file("macros/utils/date_spine.sql",
			dispatched(jinja("get_intervals_between", "start_date, end_date, datepart", `
{%- set query = 'select ' ~ dbt.datediff(start_date, end_date, datepart) -%}
{%- call statement('get_intervals_between', fetch_result=true) %}{{ query }}{% endcall -%}
{%- set answer = load_result('get_intervals_between') -%}
{{ return(answer.data[0][0] if answer and answer.data else 1) }}`)),
			dispatched(jinja("date_spine", "datepart, start_date, end_date", `
{%- set count = dbt.get_intervals_between(start_date, end_date, datepart) -%}
{%- set period = 'date_' ~ datepart %}
with rawdata as ( {{ dbt.generate_series(count) }} ),
all_periods as (
    select ( {{ dbt.dateadd(datepart, 'row_number() over (order by 1) - 1', start_date) }} ) as {{ period }} from rawdata
),
filtered as (
    select * from all_periods where {{ period }} <= {{ end_date }}
)
select * from filtered
`))),
	)
}

// powersOfTwo returns how many bits, at least one, it takes to count up to a bound.
func powersOfTwo(_ *scope.Context, call *scope.Call) (py.Value, error) {
	bound, ok := py.AsFloat(call.Args[0])
	if !ok || !(bound > 0) {
		return nil, mistake("upper bound must be a positive number, not %s", py.Repr(call.Args[0]))
	}
	bits := int64(1)
	for reach := 2.0; reach < bound; reach *= 2 {
		bits++
	}
	return bits, nil
}

func timestamps() []macro {
	return file("macros/adapters/timestamps.sql",
		unsupported("current_timestamp", ""),
		dispatched(jinja("snapshot_get_time", "", ` {{ current_timestamp() }} `)),
		jinja("get_snapshot_get_time_data_type", "", `
			{%- set now = adapter.dispatch('snapshot_get_time', 'dbt')() -%}
			{{ return(get_column_schema_from_query('select ' ~ now ~ ' as dbt_snapshot_time')[0].dtype or none) }}`),
		dispatched(jinja("current_timestamp_backcompat", "", ` current_timestamp::timestamp `)),
		dispatched(jinja("current_timestamp_in_utc_backcompat", "", `{{ return(adapter.dispatch('current_timestamp_backcompat', 'dbt')()) }}`)),
	)
}

func dates() []macro {
	return file("macros/etc/datetime.sql",
		jinja("convert_datetime", "date_str, date_fmt", `
			{{ return(try_or_compiler_error(
				"the date '%s' is not in the format '%s'" % (date_str, date_fmt),
				modules.datetime.datetime.strptime, date_str | trim, date_fmt)) }}`),
		jinja("dates_in_range", `start_date_str, end_date_str=none, in_fmt="%Y%m%d", out_fmt="%Y%m%d"`, `
			{% set first = convert_datetime(start_date_str, in_fmt) %}
			{% set last = first if end_date_str is none else convert_datetime(end_date_str, in_fmt) %}
			{% if last < first %}
				{% do exceptions.raise_compiler_error("the range of dates ends (%s) before it starts (%s)" % (last, first)) %}
			{% endif %}
			{% set days = [] %}
			{% for offset in range((last - first).days + 1) %}
				{% set day = first + modules.datetime.timedelta(offset) %}
				{% do days.append(day.strftime(out_fmt) if out_fmt else day) %}
			{% endfor %}
			{{ return(days) }}`),
		jinja("partition_range", "raw_partition_date, date_fmt='%Y%m%d'", `
			{% set ends = (raw_partition_date | string).split(',') %}
			{% if ends[2] is defined %}
				{% do exceptions.raise_compiler_error("a partition range is START or START,END, not " ~ raw_partition_date) %}
			{% endif %}
			{{ return(dates_in_range(ends | first, ends | last, date_fmt)) }}`),
		jinja("py_current_timestring", "", `{{ return(modules.datetime.datetime.now().strftime('%Y%m%d%H%M%S%f')) }}`),
	)
}
