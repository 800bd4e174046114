"""Starts a timer on the node whose socket is given, prints its wake, and accepts it."""

import sys

import grpc
from google.protobuf.duration_pb2 import Duration
from wakeful.v1 import wakeful_pb2 as api
from wakeful.v1.wakeful_pb2_grpc import WakefulStub

with grpc.insecure_channel(f"unix://{sys.argv[1]}", options=[("grpc.default_authority", "localhost")]) as channel:
    node = WakefulStub(channel)
    timer = api.TimerSpec(after=Duration(seconds=1))
    print(node.StartWatch(api.StartWatchRequest(thread="python", timer=timer)).text)
    for notice in node.Subscribe(api.SubscribeRequest(thread="python")):
        if notice.HasField("drained"):
            break
        if notice.HasField("wake"):
            print(notice.wake.text)
            node.Acknowledge(api.AcknowledgeRequest(wake=notice.wake.id))
