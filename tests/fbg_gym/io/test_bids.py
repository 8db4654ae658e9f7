"""Valuations and bids."""

import numpy as np
import pandas as pd
import pytest

from fbg_gym.errors import InputError
from fbg_gym.losses.readers import read_bids, read_valuations

LOG = """auctionid,bid,bidder,item
9,10,ann,lamp
9,30,bo,lamp
4,100,ann,desk
9,40,bo,lamp
7,20,cy,lamp
9,20,cy,lamp
"""


def test_valuations_are_each_bidders_highest_bid(write):
    assert read_valuations(write(LOG), rescale=True).tolist() == [0.1, 0.4, 1, 0.2, 0.2]
    every_bid = read_valuations(write(LOG), bidder=False, high=100)
    assert every_bid.tolist() == [0.1, 0.3, 1, 0.4, 0.2, 0.2]


def test_the_second_bid_is_another_bidders(write):
    assert read_bids(write(LOG), high=100).tolist() == [[0.4, 0.2], [1, 0], [0.2, 0]]
    assert read_bids(write(LOG), high=100, bidder=False)[0].tolist() == [0.4, 0.3]


def test_the_scale_is_that_of_the_chosen_rows(write):
    bids = read_bids(write(LOG), where="item", equals="Lamp", rescale=True)
    assert bids.tolist() == [[1, 0.5], [0.5, 0]]


def test_one_column_per_bidder(write):
    bids = read_bids(write("auction,a,b,c\n17,0.25,,0.5\n12,,0.75,\n"))
    assert bids.tolist() == [[0.5, 0.25], [0.75, 0]]


def test_a_single_column(write):
    for source in (write("0.5\n0.25\n"), pd.Series([0.5, 0.25]), np.array([0.5, 0.25])):
        assert read_valuations(source).tolist() == [0.5, 0.25]


def test_gaps_are_dropped_only_on_request(write):
    path = write(LOG + "7,90,NA,lamp\n")
    with pytest.raises(InputError, match=r"row 8, column 'bidder'.*missing=drop"):
        read_bids(path, high=100)
    assert read_bids(path, high=100, missing="drop")[2].tolist() == [0.2, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "row 2, column 'bid' holds 10.*rescale=true"),
        ({"high": 50}, "row 4, column 'bid' holds 100"),
        ({"where": "item", "equals": "lmap"}, "Did you mean 'lamp'"),
        ({"where": "item"}, "give both"),
    ],
)
def test_refusals(write, options, message):
    for read in (read_bids, read_valuations):
        with pytest.raises(InputError, match=message):
            read(write(LOG), **options)


def test_public_bids_agree_with_pandas(data):
    path = data / "auction.csv"
    highest = pd.read_csv(path).groupby(["auctionid", "bidder"], sort=False).bid.max() / 5400
    assert len(highest) == 5173
    assert np.allclose(read_valuations(path, missing="drop", rescale=True), highest)
    auctions = highest.groupby("auctionid", sort=False)
    top_two = [[*sorted(bids, reverse=True), 0][:2] for _, bids in auctions]
    assert np.allclose(read_bids(path, missing="drop", rescale=True), top_two)


@pytest.mark.parametrize(
    "text",
    [
        "lot,ann,bo\n101,2,4\n107,1,\n",
        "ann,bo,highest,date\n2,4,4,2024-01-01\n1,,1,2024-01-02\n",
        "item,first,second\n501,4,2\n322,1,0\n",
        "ann,bo,Winning bid\n2,4,4\n1,0,1\n",
        "auction_id,price\n7,2\n7,4\n9,1\n",
        "Lot No,User,Amount\n7,a,3\n7,a,4\n7,b,2\n9,a,1\n",
    ],
)
def test_ids_and_summaries_are_no_bids(write, text):
    assert read_bids(write(text), high=4).tolist() == [[1, 0.5], [0.25, 0]]


def test_a_column_that_may_name_the_bidders_is_asked_about(write):
    path = write("auction,who,bid\n7,a,3\n7,a,4\n7,b,2\n")
    with pytest.raises(InputError, match=r"bidder=who.*bidder=false"):
        read_bids(path, high=4)
    assert read_bids(path, high=4, bidder="who").tolist() == [[1, 0.5]]


def test_a_column_that_may_number_the_auctions_is_asked_about(write):
    path = write("101,2,4\n102,1,0\n107,4,4\n")
    with pytest.raises(InputError, match="auction=1"):
        read_bids(path, rescale=True)
    assert read_bids(path, rescale=True, auction=1).tolist() == [[1, 0.5], [0.25, 0], [1, 1]]
