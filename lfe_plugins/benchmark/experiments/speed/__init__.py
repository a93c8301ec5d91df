"""The speed suite: every interface timed beside its baseline, in one run."""

# Each case is a function here that takes a `Setup` and yields rows. It gets a process of its own.
CASES = {
    "peers": "peers:against_peers",
    "kernel": "screening:kernel",
    "threads": "fitting:threads",
    "tall": "fitting:tall",
    "tallest": "fitting:tallest",
    "wide": "fitting:wide",
    "budget": "fitting:budget",
    "strategies": "fitting:strategies",
    "one-row": "serving:one_row",
    "bulk": "serving:bulk",
    "history": "history:events",
    "start-up": "commands:start_up",
    "cli": "commands:fit_and_apply",
    "trainer": "commands:trainer",
    "lightgbm": "hosts:lightgbm",
    "featuretools": "hosts:featuretools",
    "autosklearn": "hosts:autosklearn",
}
# Cases named after a package that may need an interpreter of its own.
HOSTS = ("featuretools", "autosklearn")
