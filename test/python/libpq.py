"""Just enough of libpq to send a statement now and collect its answer later."""

import ctypes
from ctypes import c_char_p, c_int, c_void_p

NOTICE_PROCESSOR = ctypes.CFUNCTYPE(None, c_void_p, c_char_p)
CONNECTION_OK, PGRES_FATAL_ERROR, PQTRANS_IDLE = 0, 7, 0
CONNECTION_LOST = "08006"

pq = ctypes.CDLL("libpq.so.5")
for name, returns, *arguments in [
    ("PQconnectdb", c_void_p, c_char_p),
    ("PQfinish", None, c_void_p),
    ("PQstatus", c_int, c_void_p),
    ("PQtransactionStatus", c_int, c_void_p),
    ("PQerrorMessage", c_char_p, c_void_p),
    ("PQsocket", c_int, c_void_p),
    ("PQbackendPID", c_int, c_void_p),
    ("PQsetNoticeProcessor", c_void_p, c_void_p, NOTICE_PROCESSOR, c_void_p),
    ("PQsendQuery", c_int, c_void_p, c_char_p),
    ("PQsendQueryParams", c_int, c_void_p, c_char_p, c_int, *[c_void_p] * 4, c_int),
    ("PQconsumeInput", c_int, c_void_p),
    ("PQisBusy", c_int, c_void_p),
    ("PQgetResult", c_void_p, c_void_p),
    ("PQresultStatus", c_int, c_void_p),
    ("PQresultErrorField", c_char_p, c_void_p, c_int),
    ("PQntuples", c_int, c_void_p),
    ("PQnfields", c_int, c_void_p),
    ("PQgetvalue", c_char_p, c_void_p, c_int, c_int),
    ("PQclear", None, c_void_p),
]:
    getattr(pq, name).restype = returns
    getattr(pq, name).argtypes = arguments


class Error(Exception):
    def __init__(self, sqlstate, message, detail="", hint=""):
        super().__init__(f"{sqlstate}: {message}")
        self.sqlstate, self.message, self.detail, self.hint = sqlstate, message, detail, hint

    def asks_for_read_committed(self):
        return "READ COMMITTED" in f"{self.message} {self.detail} {self.hint}"


def error_of(result):
    sqlstate, message, detail, hint = (
        (pq.PQresultErrorField(result, ord(field)) or b"").decode() for field in "CMDH"
    )
    return Error(sqlstate or CONNECTION_LOST, message, detail, hint)


class Connection:
    """Rows are lists of strings, with NULL as the empty string."""

    def __init__(self, conninfo, on_notice=lambda text: None):
        self.handle = pq.PQconnectdb(conninfo.encode())
        if not self.alive():
            error = self.lost()
            self.close()
            raise error
        self.socket = pq.PQsocket(self.handle)
        self.pid = pq.PQbackendPID(self.handle)
        self.processor = NOTICE_PROCESSOR(lambda _, text: on_notice(text.decode()))
        pq.PQsetNoticeProcessor(self.handle, self.processor, None)

    def close(self):
        pq.PQfinish(self.handle)
        self.handle = None

    def alive(self):
        return pq.PQstatus(self.handle) == CONNECTION_OK

    def idle(self):
        return pq.PQtransactionStatus(self.handle) == PQTRANS_IDLE

    def lost(self):
        return Error(CONNECTION_LOST, pq.PQerrorMessage(self.handle).decode())

    def send(self, statement, *parameters):
        self.rows, self.error = [], None
        if parameters:
            values = (c_char_p * len(parameters))(*(p and p.encode() for p in parameters))
            sent = pq.PQsendQueryParams(
                self.handle, statement.encode(), len(values), None, values, None, None, 0
            )
        else:
            sent = pq.PQsendQuery(self.handle, statement.encode())
        if not sent:
            raise self.lost()

    def poll(self):
        """The last result's rows, or None until the server is ready for the next statement."""
        if not pq.PQconsumeInput(self.handle):
            raise self.error or self.lost()
        while not pq.PQisBusy(self.handle):
            if not self.take_result():
                return self.rows
        return None

    def query(self, statement, *parameters):
        self.send(statement, *parameters)
        while self.take_result():
            pass
        return self.rows

    def take_result(self):
        result = pq.PQgetResult(self.handle)
        if result is None:
            if self.error:
                raise self.error
            return False
        if pq.PQresultStatus(result) == PGRES_FATAL_ERROR:
            self.error = self.error or error_of(result)
        columns = range(pq.PQnfields(result))
        self.rows = [
            [pq.PQgetvalue(result, row, column).decode() for column in columns]
            for row in range(pq.PQntuples(result))
        ]
        pq.PQclear(result)
        return True
