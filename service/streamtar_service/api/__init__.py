"""The HTTP interface, on FastAPI.

app                                           puts the routers together
events, questions, streams, watches, pages    the routers
polling                                       the reply to a question: cached, with an ETag, in the format asked for
routing, dependencies                         what surrounds every endpoint, and what an endpoint can ask for
call, access, admission, answers, metrics     one request, and the state that all requests share
replies, reference                            JSON and error bodies; the page at /docs

To add a call, declare it on a router with the token that it needs. `questions.ranges` is a short example.
"""
