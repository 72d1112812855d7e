DEBUG = True
DATABASE = "orders.db"
