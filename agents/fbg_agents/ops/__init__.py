"""Operations from which algorithms are built."""
