#include "gateway/transform/rules.h"

#include "codec/name_index.h"
#include "codec/scalar/utf8.h"
#include "gateway/config/config.h"
#include "gateway/config/section.h"
#include "gateway/transform/parser.h"
#include "gateway/transform/plan.h"

const struct option_spec source_rule_options[] = {
    { "columns", OPTION_SCHEMA, offsetof(struct source_rules, columns),
      .help = "The tuple type that the job expects, if it may differ from what arrives. Attributes are matched to it "
              "by name, and converted exactly." },
    { "unmatched_attribute", OPTION_CHOICE, offsetof(struct source_rules, unmatched_attribute), .fallback = "warning",
      .choices = unmatched_action_names,
      .help = "For an attribute that arrives but is not in `columns`. It is skipped." },
    { "unmatched_column", OPTION_CHOICE, offsetof(struct source_rules, unmatched_column), .fallback = "warning",
      .choices = unmatched_action_names,
      .help = "For a column in `columns` or in any `select` that does not arrive. It is dropped." },
    { 0 },
};

const struct option_spec job_rule_options[] = {
    { "select", OPTION_LIST, offsetof(struct job_rules, select),
      .help =
          "The columns that the job keeps, in order; `a.b` picks from a nested tuple. The default is all, including "
          "those that appear later." },
    { "variables", OPTION_PAIRS, offsetof(struct job_rules, variables),
      .help = "Expressions by name, evaluated in order for each row. Later expressions can use them." },
    { 0 },
};

const struct option_spec output_rule_options[] = {
    { "constraint", OPTION_TEXT, offsetof(struct output_rules, constraint),
      .help = "An expression. The output takes only the rows for which it is true." },
    { "otherwise", OPTION_BOOLEAN, offsetof(struct output_rules, otherwise), .fallback = "false",
      .help = "Take only rows that no earlier output took." },
    { "derive", OPTION_PAIRS, offsetof(struct output_rules, derive),
      .help = "Expressions by column name. Each adds a column, or replaces the one of that name." },
    { "select", OPTION_LIST, offsetof(struct output_rules, select),
      .help = "The columns that the output gets, in order, after `derive`. The default is all." },
    { 0 },
};

/* Only a ${...} can bring in other bytes. */
static bool check_text(const struct section *section, const char *key, const char *text, struct error *err)
{
    return utf8_is_valid(bytes_of(text)) || section_error(section, key, err, "expected UTF-8");
}

static bool check_syntax(const struct section *section, const char *key, const char *source, struct error *err)
{
    return check_text(section, key, source, err) &&
           (syntax_parse(source, section_arena(section), err) || section_error(section, key, err, "%s", err->text));
}

static void set(json_t *rules, const char *key, json_t *value)
{
    json_object_set_new(rules, key, allocated(value));
}

static json_t *add_array(json_t *rules, const char *key)
{
    set(rules, key, json_array());
    return json_object_get(rules, key);
}

static bool add_select(json_t *rules, struct text_list select, const struct section *section, struct error *err)
{
    if (!select.count)
        return !section_has(section, "select") ||
               section_error(section, "select", err, "the list is empty; leave it out to keep every column");
    json_t *names = add_array(rules, "select");
    for (size_t i = 0; i < select.count; i++) {
        if (!check_text(section, "select", select.items[i], err))
            return false;
        json_array_append_new(names, json_string(select.items[i]));
    }
    struct type listed = { TYPE_ENUM, .count = (uint32_t)select.count, .names = select.items };
    struct name_index index = name_index_of(&listed, section_arena(section));
    const char *repeated = name_index_repeated(&index);
    return !repeated || section_error(section, "select", err, "%s is listed twice", repeated);
}

static bool add_expressions(json_t *rules, const char *key, struct pair_list pairs, const struct section *section,
                            struct error *err)
{
    json_t *list = pairs.count ? add_array(rules, key) : NULL;
    for (const struct pair *pair = pairs.items; list && pair < pairs.items + pairs.count; pair++) {
        if (!check_syntax(section, arena_format(section_arena(section), "%s.%s", key, pair->name), pair->value, err))
            return false;
        json_array_append_new(list, json_pack("[ss]", pair->name, pair->value));
    }
    return true;
}

static bool add_output(json_t *outputs, const struct output_config *output, const struct section *section,
                       struct error *err)
{
    const struct output_rules *written = &output->written_rules;
    json_t *rules = allocated(json_pack("{ss}", "name", output->name));
    json_array_append_new(outputs, rules);
    if (written->constraint) {
        if (!check_syntax(section, "constraint", written->constraint, err))
            return false;
        set(rules, "constraint", json_string(written->constraint));
    }
    if (written->otherwise)
        set(rules, "otherwise", json_true());
    return add_expressions(rules, "derive", written->derive, section, err) &&
           add_select(rules, written->select, section, err);
}

static void add_source(json_t *rules, const struct source_rules *source)
{
    if (source->columns)
        set(rules, "columns", json_string_nocheck(source->columns->text));
    if (source->columns && source->unmatched_attribute != UNMATCHED_WARNING)
        set(rules, "unmatched_attribute", json_string(unmatched_action_names[source->unmatched_attribute]));
    if (source->unmatched_column != UNMATCHED_WARNING)
        set(rules, "unmatched_column", json_string(unmatched_action_names[source->unmatched_column]));
}

static void warn_of_idle_outputs(const struct job_config *job, const struct section *outputs)
{
    const char *takes_all = NULL;
    for (size_t i = 0; i < job->output_count; i++) {
        const struct output_rules *rules = &job->outputs[i].written_rules;
        if (takes_all && rules->otherwise)
            section_warn(&outputs[i], "otherwise", "no row is left, because output %s has no constraint", takes_all);
        if (!takes_all && !rules->constraint)
            takes_all = job->outputs[i].name;
    }
}

static bool plan_ahead(const struct job_config *job, struct schema *input, const struct section *section,
                       const struct section *outputs, struct transform **transform, struct error *err)
{
    struct arena *arena = section_arena(section);
    const char **names = arena_calloc(arena, job->output_count, sizeof *names);
    for (size_t i = 0; i < job->output_count; i++)
        names[i] = job->outputs[i].name;
    struct plan_request request = { job->rules, input, names, job->output_count, section->title };
    struct rule_place blame;
    *transform = transform_plan(&request, &blame, err);
    return *transform ||
           section_error(blame.in_output ? &outputs[blame.output] : section, blame.key, err, "%s", err->text);
}

bool rules_settle(struct job_config *job, const struct section *section, const struct section *outputs,
                  struct transform **transform, struct error *err)
{
    *transform = NULL;
    job->rules = allocated(json_pack("{si}", "version", RULES_VERSION));
    add_source(job->rules, &job->source.written_rules);
    if (!add_select(job->rules, job->written_rules.select, section, err) ||
        !add_expressions(job->rules, "variables", job->written_rules.variables, section, err))
        return false;
    json_t *output_rules = add_array(job->rules, "outputs");
    for (size_t i = 0; i < job->output_count; i++)
        if (!add_output(output_rules, &job->outputs[i], &outputs[i], err))
            return false;
    warn_of_idle_outputs(job, outputs);
    struct schema *input = job->source.row_schema ? job->source.row_schema : job->source.written_rules.columns;
    return !input || plan_ahead(job, input, section, outputs, transform, err);
}
