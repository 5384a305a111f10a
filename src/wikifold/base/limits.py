"""The stated limits on input. Each lies above what people bring, and past it input is refused at once."""

BODY_BYTES = 32 * 1024 * 1024
MESSAGES = 100_000
PAGE_CHARACTERS = 1_000_000
NAME_CHARACTERS = 200
DESCRIPTION_CHARACTERS = 4_000

# For each token, unless the settings say otherwise.
REQUESTS_PER_MINUTE = 6_000
MEGABYTES_PER_MINUTE = 600
# For what needs no token: signing in, joining, and OAuth's endpoints.
ANONYMOUS_BODY_BYTES = 64 * 1024
ANONYMOUS_REQUESTS_PER_MINUTE = 300  # from one address
LOGIN_ATTEMPTS_PER_MINUTE = 10  # for one user name

UPLOAD_BYTES = 2 * 1024**3
RECORD_CHARACTERS = 64 * 1024**2  # one JSON entry or line, or one text file
PROBLEMS_PER_FILE = 1_000
ARCHIVE_DEPTH = 3
ARCHIVE_FILES = 200_000
# An archive, with all inside it, may unpack to the larger of these.
UNPACKED_BYTES = 1000**3
UNPACKED_RATIO = 100
