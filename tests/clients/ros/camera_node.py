"""A robot on real rclpy, for test_node.py: its camera faces 30 degrees to the left, and publishes with sensor QoS.

It prints each message that it hears as a line of JSON. A line of its input is a JSON order:
["look_at", frame_id, [x, y, z]], ["options", {...}] or ["stop_camera"].
"""

import json
import math
import sys
import threading
from pathlib import Path

import rclpy
from geometry_msgs.msg import Point, PointStamped, PoseStamped, Quaternion
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState
from std_msgs.msg import Bool, Header, String

WIDTH = 320
HEIGHT = 180
PADDING = 16
path = Path(sys.argv[1])
rclpy.init()
node = rclpy.create_node("robot")


def listen(kind, name, read):
    def hear(message):
        print(json.dumps([name, read(message)]), flush=True)

    node.create_subscription(kind, f"/gaze/{name}", hear, 100)


for name in ("target", "eyes"):
    listen(PointStamped, name, lambda told: [told.header.frame_id, told.point.x, told.point.y, told.point.z])
listen(JointState, "head", lambda told: dict(zip(told.name, told.position, strict=True), stamp=told.header.stamp.sec))
listen(Bool, "stale", lambda told: told.data)
listen(String, "eye_state", lambda told: told.data)

if path.suffix == ".jpg":
    picture = CompressedImage(format="jpeg", data=path.read_bytes())
else:
    picture = Image(width=WIDTH, height=HEIGHT, encoding="bgr8", step=3 * WIDTH + PADDING, data=path.read_bytes())
info = CameraInfo(width=WIDTH, height=HEIGHT, k=[300.0, 0.0, 159.5, 0.0, 300.0, 89.5, 0.0, 0.0, 1.0])
pose = PoseStamped()
# A turn of 30 degrees about z, times the optical frame's (-0.5, 0.5, -0.5, 0.5).
cos = math.cos(math.radians(15)) / 2
sin = math.sin(math.radians(15)) / 2
pose.pose.orientation = Quaternion(x=-cos - sin, y=cos - sin, z=sin - cos, w=cos + sin)
sensors = [
    (node.create_publisher(type(message), topic, qos_profile_sensor_data), message, frame_id)
    for topic, message, frame_id in [
        ("/camera/pose", pose, "base_link"),
        ("/camera/camera_info", info, "eye_optical"),
        ("/camera/pictures", picture, "eye_optical"),
    ]
]


def photograph():
    stamp = node.get_clock().now().to_msg()
    for publisher, message, frame_id in sensors:
        message.header = Header(stamp=stamp, frame_id=frame_id)
        publisher.publish(message)


camera = node.create_timer(0.1, photograph)
look_at = node.create_publisher(PointStamped, "/gaze/look_at", 10)
options = node.create_publisher(String, "/gaze/options", 10)
threading.Thread(target=rclpy.spin, args=(node,), daemon=True).start()

for order, *details in map(json.loads, sys.stdin):
    if order == "look_at":
        frame_id, (x, y, z) = details
        look_at.publish(PointStamped(header=Header(frame_id=frame_id), point=Point(x=x, y=y, z=z)))
    elif order == "options":
        options.publish(String(data=json.dumps(details[0])))
    else:
        camera.cancel()
