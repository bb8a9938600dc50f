from hypothesis import HealthCheck, settings

common = {"deadline": None, "database": None, "suppress_health_check": [HealthCheck.too_slow]}
settings.register_profile("seeded", derandomize=True, max_examples=25, **common)
settings.register_profile("long", max_examples=200, **common)  # pytest --hypothesis-profile=long
settings.load_profile("seeded")
