def find_orders(db, customer):
    return db.execute(f"SELECT * FROM orders WHERE customer = '{customer}'").fetchall()


def price(item, discount_rule):
    return item["price"] - eval(discount_rule, {"price": item["price"]})
