from sawtopic.cli import run

run()
