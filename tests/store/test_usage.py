from service.store import reach, usage
from service.store.records import JobRecord, ModelRecord, new_id
from service.store.records.scores import ScoreRecord


def test_every_kind_of_use_counts_whichever_key_asks(backend):
    first, later, held_out, learned, scored, unused = (new_id("dataset") for _ in range(6))
    job = JobRecord(
        id=new_id("job"),
        dataset_id=first,
        later_dataset_ids=[later],
        validation_dataset_id=held_out,
        options={},
    )
    outline = {"datasets": [first, learned]}
    model = ModelRecord(
        id=new_id("model"), dataset_id=first, outline=outline, description={}, document={}
    )
    score = ScoreRecord(
        id=new_id("score"), model_id=model.id, fingerprint="", result={"dataset": scored}
    )
    with backend.database.writing() as session:
        for record in (job, model, score):
            session.add(record)
            session.flush()
    with backend.database.reading() as session:
        assert [each.id for each in usage.models_of(session, learned, 5)] == [model.id]
        with reach.limited_to(frozenset(["other"])):
            assert usage.models_of(session, learned, 5) == []
            assert all(usage.is_used(session, id) for id in (later, held_out, learned, scored))
            assert not usage.is_used(session, unused)
