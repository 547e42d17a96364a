package builtin

// python returns the macros that write the `dbt` object of a Python model. The
// names that they define in Python are what adapters and user code rely on.
func python() []macro {
	return file("macros/python_model/python.sql",
		dispatched(jinja("resolve_model_name", "input_model_name", `{{ input_model_name }}`)),
		jinja("build_ref_function", "model", `
{%- set names = {} -%}
{%- for call in model.refs -%}
	{%- set parts = [call.get('package'), call.name] | select | list -%}
	{%- set found = ref(*parts, v=call.get('version')) -%}
	{%- set key = parts | join('.') ~ ('.v' ~ call.version if call.get('version') else '') -%}
	{#- A batch must read only its own rows. -#}
	{%- do names.update({key: resolve_model_name(found if found is string or model.get('batch') else found.render())}) -%}
{%- endfor %}
def ref(*args, **kwargs):
    refs = {{ names | tojson }}
    version = kwargs.get("v") or kwargs.get("version")
    key = ".".join(args + (f"v{version}",) if version else args)
    return kwargs.get("dbt_load_df_function")(refs[key])
`),
		jinja("build_source_function", "model", `
{%- set names = {} -%}
{%- for source_name, table_name in model.sources -%}
	{%- do names.update({source_name ~ '.' ~ table_name: resolve_model_name(source(source_name, table_name))}) -%}
{%- endfor %}
def source(*args, dbt_load_df_function):
    sources = {{ names | tojson }}
    return dbt_load_df_function(sources[".".join(args)])
`),
		jinja("build_config_dict", "model", `
{%- for name, holder in [('config', model.config), ('meta', model.config.get('meta') or {})] -%}
	{%- set used = {} -%}
	{%- for key, fallback in zip(model.config.get(name ~ '_keys_used') or [], model.config.get(name ~ '_keys_defaults') or []) -%}
		{%- do used.update({key: holder.get(key, fallback)}) -%}
	{%- endfor %}
{{ name }}_dict = {{ used }}
{%- endfor %}
`),
		jinja("py_script_postfix", "model", `
# What follows is generated: it gives the model its dbt argument.
{{ build_ref_function(model) }}
{{ build_source_function(model) }}
{{ build_config_dict(model) }}

class config:
    get = staticmethod(lambda key, default=None: config_dict.get(key, default))
    meta_get = staticmethod(lambda key, default=None: meta_dict.get(key, default))

    def __init__(self, *args, **kwargs):
        """The settings were read when the project was parsed."""


class this:
{%- for part in ['database', 'schema', 'identifier'] %}
    {{ part }} = {{ tojson(this[part] | string) }}
{%- endfor %}

    def __repr__(self):
        return {{ tojson(resolve_model_name(this)) }}


class dbtObj:
    def __init__(self, load_df_function):
        self._load = load_df_function
        self.config, self.this = config, this()
        self.is_incremental = {{ is_incremental() }}

    def ref(self, *args, **kwargs):
        return ref(*args, **kwargs, dbt_load_df_function=self._load)

    def source(self, *args):
        return source(*args, dbt_load_df_function=self._load)

{{ py_script_comment() }}
`),
		jinja("py_script_comment", "", "\n"),
	)
}
