import time
from email.utils import formatdate

from lib.http import retry_after


def test_retry_after_is_seconds_or_a_date():
    headers = ["7", "Thu, 01 Jan 1970 00:01:00 GMT", "soon", ""]
    assert [retry_after({"retry-after": header}) for header in headers] == [7, 0, None, None]
    assert 3000 < retry_after({"retry-after": formatdate(time.time() + 3600, usegmt=True)}) <= 3600
