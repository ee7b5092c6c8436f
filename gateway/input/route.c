#include "gateway/input/route.h"

struct planner {
    struct route *route;
    const struct matches *matches;
    const struct place **reached; /* for each match, how far it has been read; or NULL */
    const struct place **stops;   /* each place where a file was left, newest first */
    size_t stop_count;
};

/* The last place counts as a stop too. */
static bool trace_back(struct planner *planner, const struct trail *trail, const struct place *last, struct error *err)
{
    size_t capacity = 0;
    for (const struct place *place = last; place->file;) {
        if (planner->stop_count == capacity) {
            capacity = 2 * capacity + 16;
            planner->stops = (const struct place **)xrealloc((void *)planner->stops, capacity, sizeof(struct place *));
        }
        planner->stops[planner->stop_count++] = place;
        if (!place->after)
            break;
        if (!(place = trail_find(trail, place->after)))
            return error_set(err, "the state folder no longer says which files were read before %s; " RESET_ADVICE,
                             last->name);
    }
    return true;
}

static const struct place **reached_in(const struct planner *planner, const struct match *match)
{
    return &planner->reached[match - planner->matches->items];
}

static void reach(struct planner *planner, const struct place *place)
{
    const struct match *match = matches_find(planner->matches, place->file);
    if (match)
        *reached_in(planner, match) = place;
}

static void add_leg(struct planner *planner, struct match *match, uint64_t until, bool only_checks)
{
    struct route *route = planner->route;
    if (route->count == route->capacity) {
        route->capacity = 2 * route->capacity + 4;
        route->legs = xrealloc(route->legs, route->capacity, sizeof *route->legs);
    }
    const struct place *reached = *reached_in(planner, match);
    struct leg *leg = &route->legs[route->count++];
    *leg = (struct leg){ match, reached ? *reached : (struct place){ match->id }, until, only_checks };
    leg->from.name = match->path;
    leg->from.stamp = match->stamp;
}

static void add_checks(struct planner *planner)
{
    for (size_t i = planner->stop_count; i--;)
        reach(planner, planner->stops[i]);
    for (size_t i = 0; i < planner->matches->count; i++) {
        struct match *match = &planner->matches->items[i];
        const struct place *reached = planner->reached[i];
        if (reached && reached->stamp != match->stamp && reached->offset > match->trusted)
            add_leg(planner, match, reached->offset, true);
    }
}

static bool report_missing(const struct place *place, struct error *err)
{
    return error_set(err, "%s is gone, and has rows that are not delivered; put it back, or " RESET_ADVICE,
                     place->name);
}

static void add_rest_of(struct planner *planner, struct match *match)
{
    const struct place *reached = *reached_in(planner, match);
    if (reached && reached->is_at_end && reached->stamp == match->stamp)
        planner->route->size_behind += match->size;
    else
        add_leg(planner, match, UINT64_MAX, false);
}

static bool add_all_unread(struct planner *planner, const struct place *from, struct error *err)
{
    struct match *current = matches_find(planner->matches, from->file);
    if (current)
        add_rest_of(planner, current);
    else if (from->file && !from->is_at_end)
        return report_missing(from, err);
    for (size_t i = 0; i < planner->matches->count; i++)
        if (&planner->matches->items[i] != current)
            add_rest_of(planner, &planner->matches->items[i]);
    return true;
}

static bool add_way_to_stop(struct planner *planner, const struct place *stop, const struct place *from,
                            struct error *err)
{
    struct match *match = matches_find(planner->matches, stop->file);
    if (!match)
        return (stop->file == from->file && stop->offset == from->offset) || report_missing(stop, err);
    const struct place *reached = *reached_in(planner, match);
    if (stop->offset > (reached ? reached->offset : 0))
        add_leg(planner, match, stop->offset, false);
    reach(planner, stop);
    return true;
}

static bool add_way_back(struct planner *planner, const struct place *from, struct error *err)
{
    size_t ahead = planner->stop_count; /* the stops from the one in the file of `from` */
    while (ahead && planner->stops[ahead - 1]->after != from->after)
        ahead--;
    if (from->file && (!ahead || planner->stops[ahead - 1]->file != from->file))
        return error_set(err, "the outputs have read the files in different orders; " RESET_ADVICE);

    memset((void *)planner->reached, 0, planner->matches->count * sizeof(struct place *));
    for (size_t i = planner->stop_count; i-- > ahead;)
        reach(planner, planner->stops[i]);
    reach(planner, from);
    for (size_t i = 0; i < planner->matches->count; i++)
        if (planner->reached[i] && planner->reached[i] != from)
            planner->route->size_behind += planner->matches->items[i].size;
    while (ahead--)
        if (!add_way_to_stop(planner, planner->stops[ahead], from, err))
            return false;
    return true;
}

bool route_plan(struct route *route, const struct matches *matches, const struct trail *trail, const struct place *from,
                const struct place *until, struct error *err)
{
    route->count = route->size_behind = 0;
    struct planner planner = { route, matches, (const struct place **)xcalloc(matches->count, sizeof(struct place *)) };
    bool ok = trace_back(&planner, trail, until ? until : from, err);
    if (ok) {
        add_checks(&planner);
        ok = until ? add_way_back(&planner, from, err) : add_all_unread(&planner, from, err);
    }
    free((void *)planner.reached);
    free((void *)planner.stops);
    return ok;
}

void route_free(struct route *route)
{
    free(route->legs);
    *route = (struct route){ 0 };
}
