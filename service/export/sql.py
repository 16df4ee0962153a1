"""A model as one SELECT: its scores, and what follows from them."""

from collections import defaultdict
from collections.abc import Sequence

from service.export import formula
from service.export.dialects import DIALECTS, double, total
from service.export.query import Fragment, Query, case, looked_up
from service.export.sql_names import check_distinct, probability_names
from service.expressions import Column, Expression, call
from service.families.links import Link
from service.model import Model

MAX_WEIGHTS = 250_000


def to_sql(
    model: Model, dialect: str, table: str, schema: str | None = None, keep: Sequence[str] = ()
) -> str:
    """`keep` names the table's columns to select beside the prediction."""
    scores, length = formula.sums(model, "SQL")
    if (size := model.coefficients.size) > MAX_WEIGHTS:
        detail = f"The model has {size:,} coefficients, and a query may have {MAX_WEIGHTS:,}."
        raise formula.inexpressible(f"{detail} Export it as ONNX.")
    sql = DIALECTS[dialect]
    query = Query(sql, model.wanted)
    results = _results(model, query, _totals(query, scores), length)
    if clashes := results.keys() & set(keep):
        raise formula.inexpressible(f"keep names {min(clashes)!r}, which the query itself selects.")
    check_distinct([*results, *keep], sql, "Leave one out of keep.")
    check_distinct([column.name for column in model.wanted], sql, "Rename one, and train again.")
    kept = {name: query.define("kept", Fragment(f"t.{sql.name(name)}")) for name in keep}
    return query.text(kept | results, ".".join(map(sql.name, filter(None, (schema, table)))))


def _totals(query: Query, summands: formula.Sum) -> list[Fragment]:
    """One for each output. Each layer adds what it can, lest too many columns be carried on."""
    by_depth = defaultdict(list)
    for each in summands:
        terms, used = (
            _blended(query, each) if isinstance(each, formula.Blend) else _weighted(query, each)
        )
        by_depth[max(query.depth(used), 1)].append((terms, used))
    totals = [Fragment("CAST(0 AS DOUBLE PRECISION)")] * summands[0].weights.shape[-1]
    for _, group in sorted(by_depth.items()):
        needed = Fragment.of("", (used for _, used in group))
        for output, before in enumerate(totals):
            added = [before.text, *filter(None, (terms[output] for terms, _ in group))]
            totals[output] = query.define("score", Fragment.of(total(added), (before, needed)))
    return totals


def _weighted(query: Query, summand: formula.Summand) -> tuple[list[str], Fragment]:
    """What it adds to each output, if anything, and what those use."""
    value, weights, slot = summand
    factor = Fragment("") if value == 1 else query.write(value)
    index = Fragment("") if slot is None else query.write(slot)
    times = f" * {factor.text}" if factor.text else ""
    terms = [
        (looked_up(index.text, own) if index.text else double(own)) + times if own else ""
        for own in weights.T.tolist()
    ]
    return terms, Fragment.of("", (factor, index))


def _blended(query: Query, blend: formula.Blend) -> tuple[list[str], Fragment]:
    """The weights are listed once: a row cuts out the stretch that has all those it needs."""
    sql, outputs = query.sql, blend.weights.shape[-1]
    first, count = query.write(blend.slot * outputs), (max(blend.values) + 1) * outputs
    text = sql.window.format(sql.array(blend.weights.ravel().tolist()), first.text, count)
    window = query.define("near", Fragment(text, first.uses))
    shares = {step * outputs: query.write(value) for step, value in blend.values.items()}
    terms = [
        total(
            [f"{sql.item.format(window.text, at + output)} * {x.text}" for at, x in shares.items()]
        )
        for output in range(outputs)
    ]
    return terms, Fragment.of("", (window, *shares.values()))


def _expected(model: Model, link: Link, query: Query, score: Expression) -> Fragment:
    """NULL for a missing or negative exposure. A product with it could underflow in Postgres."""
    if not model.exposure:
        return query.write(link.formula(score))
    exposure = Column(model.exposure.column.name)
    size, mean = query.write(exposure), query.write(link.formula(score + call("log", exposure)))
    tests = [f"{size.text} > 0 THEN {mean.text}", f"{size.text} = 0 THEN 0e0"]
    return Fragment.of(case("", tests, "NULL"), (size, mean))


def _results(
    model: Model, query: Query, scores: list[Fragment], length: formula.Sum
) -> dict[str, Fragment]:
    """By the names that users see."""
    sql, nodes = query.sql, [Expression() for _ in scores]
    query.written |= zip(nodes, scores, strict=True)
    if model.target and model.task == "regression":
        return {"prediction": _expected(model, model.target.family.link, query, nodes[0])}
    labels = [sql.literal(label) for label in model.classes or range(len(scores))]
    names = probability_names(model.classes or (), sql)
    if model.target and model.threshold is not None:
        mean = model.target.family.link.formula
        no, yes = query.write(mean(nodes[0] * -1.0)), query.write(mean(nodes[0]))
        label = case("", [f"{yes.text} >= {double(model.threshold)} THEN {labels[1]}"], labels[0])
        return {"prediction": Fragment(label, yes.uses), names[0]: no, names[1]: yes}
    top = query.define("top", Fragment.of(sql.highest([score.text for score in scores]), scores))
    tests = [f"{score.text} THEN {label}" for score, label in zip(scores, labels, strict=True)]
    best = Fragment.of(case(f" {top.text}", tests, "NULL"), [top, *scores])
    if length:
        [squared] = _totals(query, length)
        distance = f"sqrt({sql.greatest}({squared.text} - 2 * {top.text}, 0))"
        return {"prediction": best, "distance": Fragment.of(distance, [top, squared])}
    query.written[highest := Expression()] = top
    odds = [query.define("odds", query.write(call("exp", node - highest))) for node in nodes]
    whole = query.define("whole", Fragment.of(total([each.text for each in odds]), odds))
    shares = (Fragment.of(f"{each.text} / {whole.text}", (each, whole)) for each in odds)
    return {"prediction": query.define("label", best)} | dict(zip(names, shares, strict=True))
