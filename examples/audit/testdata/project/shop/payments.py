import requests


def charge(order):
    reply = requests.post("https://payments.example/charge", json=order, verify=False)
    reply.raise_for_status()
    return reply.json()
