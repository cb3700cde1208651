"""Every option is used or refused, and refused before the corpus is read."""

import copy

import pytest

import sawtopic
from sawtopic import ETM, LDA, PGBN, Corpus, InputError, SawETM, read
from sawtopic.cli import main


def generate_failure():
    """Documents that fail the test if they are read."""
    yield pytest.fail("the documents were read")


def test_every_constructor_argument_is_validated(create_model):
    for name in create_model().get_params():
        # Any string may be a formula or a column, which only the corpus can confirm.
        for value in [-2.5] if name in ("prevalence", "content") else ["banana", -2.5]:
            model = create_model().set_params(**{name: value})
            for method in (model.fit, model.fit_transform, model.partial_fit):
                with pytest.raises(InputError, match=name):
                    method(generate_failure())


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (SawETM(2049), {}, "2,048"),
        (SawETM((2, 4)), {}, "specific to broad"),
        (sawtopic.HDP(2049), {}, "2,048"),
        (SawETM(device="gpu"), {}, "device"),
        (SawETM(device="cuda:99"), {}, "device"),
        (SawETM(device="cuda"), {"scheduler": "local"}, "scheduler"),
        (LDA(solver="mean-field", device="cuda"), {}, "device"),
        (SawETM(n_epochs=3), {}, "n_epochs"),
        (SawETM(recipe="paper"), {}, "recipe"),
        (SawETM(learning_rate=0.1), {}, "learning_rate"),
        (SawETM(solver="vae", coherence=2), {}, "coherence"),
        (SawETM(solver="vae", recipe="paper", n_passes=9), {}, "n_passes"),
        (PGBN(batch_size=10), {}, "batch_size"),
        (PGBN(), {"scheduler": "local"}, "scheduler"),
        (ETM(recipe="paper"), {"scheduler": "local"}, "scheduler"),
        (LDA(), {"scheduler": 3}, "scheduler"),
        (LDA(), {"seed_words": ["goal"]}, "seed_words"),
    ],
)
def test_fit_refuses_before_reading(model, options, message):
    with pytest.raises(InputError, match=message):
        model.fit(generate_failure(), **options)


def test_a_fitted_model_refuses_before_reading(model):
    for method in (model.mixtures, model.stored_mixtures, model.partial_fit):
        with pytest.raises(InputError, match="scheduler"):
            method(generate_failure(), scheduler=3)


def test_an_update_cannot_change_the_solver(tree_model):
    with pytest.raises(InputError, match="cannot change solver"):
        copy.copy(tree_model).set_params(solver="vae").partial_fit(generate_failure())


def test_unused_reading_options_are_refused(table, texts, tree_model):
    for function, source, options in (
        (read, texts, {"text_column": "body"}),
        (read, table, {"encoding": "cp1251"}),
        (Corpus, texts, {"min_df": 2, "vocabulary": ["flour"]}),
        (Corpus, texts, {"language": "de", "tokenizer": tree_model.tokenizer_}),
    ):
        with pytest.raises(InputError, match=next(iter(options))):
            function(source, **options)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--topics 2049", "2,048"),
        ("--model lda --topics 8,2", "n_topics"),
        ("--device banana", "device"),
        ("--epochs 3", "n_epochs"),
        ("--solver gibbs", "solver"),
        ("--model pgbn --scheduler local", "scheduler"),
        ("--seed -1", "random_state"),
        ("--batch-size 0", "batch_size"),
        ("--word-vectors absent.vec", "absent.vec"),
        ("--min-df 1.5", "min_df"),
        ("--language xx", '"xx"'),
        ("--passage-words 0", "passage_words"),
        ("--date-order ymd", "date_order"),
        ("--encoding banana", "banana"),
        ("--no-phrases --phrase-list phrases.txt", "not both"),
    ],
)
def test_the_fit_command_refuses_before_reading(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert main(f"fit absent.csv -o out {arguments}".split()) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("regress model absent.csv --on theme --level 9", "level"),
        ("prevalence model absent.csv --by theme --level 9", "level"),
        ("figures model absent.csv -o out --level 9", "level"),
        ("stability absent.csv --sizes 4 8 --topics 6", "not both"),
        ("topics model --depth 1 -o out.csv", "--depth"),
    ],
)
def test_other_commands_refuse_before_reading(
    tree_model, tmp_path, monkeypatch, capsys, arguments, message
):
    monkeypatch.chdir(tmp_path)
    tree_model.save("model")
    assert main(arguments.split()) == 1
    assert message in capsys.readouterr().err
