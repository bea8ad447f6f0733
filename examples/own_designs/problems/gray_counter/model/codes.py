def to_gray(number):
    return number ^ (number >> 1)
